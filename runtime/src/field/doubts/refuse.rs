/// Fails the build with the parts as one message. A constant cannot format text.
#[track_caller]
pub(super) const fn refuse(parts: &[&str]) -> ! {
    let mut buffer = [0; 2048];
    let mut length = 0;
    let mut rest = parts;
    while let [part, others @ ..] = rest
        && length + part.len() <= buffer.len()
    {
        buffer
            .split_at_mut(length)
            .1
            .split_at_mut(part.len())
            .0
            .copy_from_slice(part.as_bytes());
        length += part.len();
        rest = others;
    }
    match std::str::from_utf8(buffer.split_at(length).0) {
        Ok(message) => panic!("{}", message),
        Err(_) => unreachable!(),
    }
}
