use extype::{ExtensionType, Result, RingBuffer, Tensor, batch};

#[derive(Clone, Debug, ExtensionType)]
#[extype(rows = batch)]
struct Recording {
    #[extype(shape = [time, batch])]
    samples: Tensor<i32>,
    #[extype(len = batch)]
    names: Vec<String>,
}

fn recording() -> Result<Recording> {
    Recording::new(
        [[1, -1], [2, -2], [3, -3], [4, -4]].into(),
        vec!["up".into(), "down".into()],
    )
}

#[test]
fn filter_keeps_whole_rows() -> Result<()> {
    let both = recording()?;
    assert_eq!(
        batch::filter(&both, &[false, true])?,
        batch::slice(&both, 1..)?
    );
    assert_eq!(batch::len(&batch::filter(&both, &[false; 2])?)?, 0);
    let error = batch::filter(&both, &[true; 4]).unwrap_err();
    assert_eq!(
        error.to_string(),
        "expected a mask of 2 entries, one for each row, found 4"
    );
    Ok(())
}

#[test]
fn windows_are_whole_and_may_overlap() -> Result<()> {
    let both = recording()?;
    for (size, step, starts) in [
        (2, 1, &[0, 1, 2][..]),
        (3, 2, &[0]),
        (1, 3, &[0, 3]),
        (5, 1, &[]),
        (4, usize::MAX, &[0]),
        (usize::MAX, 1, &[]),
    ] {
        let windows =
            batch::windows_along("time", &both, size, step)?.collect::<Result<Vec<_>>>()?;
        let slices = starts
            .iter()
            .map(|&start| batch::slice_along("time", &both, start..start + size));
        assert_eq!(windows, slices.collect::<Result<Vec<_>>>()?);
    }
    for (name, size, step) in [("time", 0, 1), ("time", 1, 0), ("tim", 1, 1)] {
        assert!(batch::windows_along(name, &both, size, step).is_err());
    }
    Ok(())
}

#[test]
fn dropped_and_an_index_name_a_row_for_good() -> Result<()> {
    let (mut buffer, mut next) = (RingBuffer::new(3)?, 0);
    for count in [2, 0, 2, 7, 1] {
        buffer.extend(&Tensor::from_iter(next..next + count))?;
        buffer.push(&Tensor::scalar(next + count))?;
        next += count + 1;
        assert!(buffer.push(&Tensor::from([0, 0])).is_err());
        assert_eq!(buffer.gather(&[1])?.item()?, buffer.dropped() as u64 + 1);
    }
    Ok(())
}
