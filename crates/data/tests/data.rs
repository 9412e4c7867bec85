use warptape_data::{Array, Element, Misfit, Style, Value, general};

const PLAIN: Style = Style { digits: 6, elides: true, aligns: false };

fn floats(values: impl IntoIterator<Item = f32>) -> Vec<u8> {
    values.into_iter().flat_map(f32::to_le_bytes).collect()
}

fn counting(len: u32) -> Vec<u8> {
    (0..len).flat_map(u32::to_le_bytes).collect()
}

/// `how` is a shape, then perhaps strides, an offset and a slice, joined by semicolons.
fn view<'a>(bytes: &'a [u8], how: &str) -> Result<Array<'a>, Misfit> {
    let part = |nth: usize| how.split(';').nth(nth).filter(|part| !part.is_empty());
    let (strides, offset) =
        (part(1).map(str::parse).transpose()?, part(2).map_or(0, |it| it.parse().unwrap()));
    let array = Array::shaped(bytes, Element::I32, offset, &part(0).unwrap().parse()?, strides.as_ref())?;
    part(3).map_or(Ok(array.clone()), |slices| array.sliced(&slices.parse()?))
}

#[test]
fn general_is_what_c_prints() {
    let mut random = fastrand::Rng::with_seed(1);
    let edges =
        [0.0, -0.0, 999_999.5, 0.0001, 0.000_099_999_95, 1e5, 1e6, 2.5, f64::MAX, 5e-324, -f64::INFINITY];
    let near_one = |random: &mut fastrand::Rng| (random.f64() - 0.5) * 10f64.powi(random.i32(-7..9));
    let others: Vec<_> =
        (0..3000).flat_map(|_| [near_one(&mut random), f64::from_bits(random.u64(..))]).collect();
    for value in edges.into_iter().chain(others).filter(|value| !value.is_nan()) {
        for digits in [1, 6, 17] {
            let mut text = [0u8; 64];
            // SAFETY: the arguments fit the format, and the text is cut to the buffer.
            let len =
                unsafe { libc::snprintf(text.as_mut_ptr().cast(), 64, c"%.*g".as_ptr(), digits, value) };
            let in_c = std::str::from_utf8(&text[..len as usize]).unwrap();
            // The C library keeps a point after rounding 999999.5 up.
            assert_eq!(general(value, digits as usize), in_c.replace(".e", "e"));
        }
    }
}

#[test]
fn every_type_is_read() {
    let bytes = [0x00, 0xc0, 0xff, 0xff, 0, 0, 0x80, 0x3f];
    let first = |name: &str| name.parse::<Element>().map(|it| it.spell(it.read(&bytes))).unwrap();
    assert_eq!(
        ["i16", "U16", "i32", "half", "bf16"].map(first),
        ["-16384", "49152", "-16384", "-2.0", "-2.0"]
    );
    assert_eq!(["u64", "c64"].map(first), ["4575657225703374848", "nan,1.0"]);
    let half = |bits: u16| Element::F16.read(&bits.to_le_bytes()).height();
    assert_eq!([0x7bff, 1, 0xfc00].map(half), [65504.0, 0.5f64.powi(24), f64::NEG_INFINITY]);
    assert!("f8".parse::<Element>().unwrap_err().0.contains("there are i8, i16"));
}

#[test]
fn shapes_strides_and_slices_mean_what_they_do_in_numpy() {
    let bytes = counting(12);
    for (how, text) in [
        ("2x3", "0 1 2\n3 4 5\n"),
        ("(-1, 6)", "0 1 2 3 4 5\n6 7 8 9 10 11\n"),
        ("2X3;1,4", "0 4 8\n1 5 9\n"),
        ("3;-2;5", "5 3 1\n"),
        ("3x4;;;1:,::-2", "7 5\n11 9\n"),
        ("3x4;;;[:, -1]", "3 7 11\n"),
        ("3x4;;;1,2", "6\n"),
        ("12;;;-3:99", "9 10 11\n"),
        ("12;;;5:2", ""),
        ("12;;;-99::9223372036854775807", "0\n"),
        ("2x2x2", "0 1\n2 3\n\n4 5\n6 7\n"),
    ] {
        assert_eq!(view(&bytes, how).unwrap().text(PLAIN), text, "{how}");
    }
    assert_eq!(view(&bytes, "2x2;9,1").unwrap().text(Style::default()), " 0  1\n 9 10\n");
}

#[test]
fn what_does_not_fit_is_named() {
    let bytes = counting(12);
    for (how, cause) in [
        ("4x4", "the shape 4x4 needs 16 elements, but there are 12 of i32 (48 bytes)"),
        ("?x5", "needs a multiple of 5 elements, and gets 12"),
        ("?x?", "one unknown"),
        ("4x", "is not a shape"),
        ("99999999999x99999999999", "is too large"),
        ("0x99999999999", "needs"),
        ("99999999999;0", "has 99999999999 elements"),
        ("3;-1", "2 elements too early"),
        ("3x4;1", "needs 2 strides"),
        ("2x2;9223372036854775807,9223372036854775807", "needs"),
        ("1;;13", "the offset is 13"),
        ("3x4;;;3", "no index 3 along an axis of 3"),
        ("12;;;1,1", "has 2 parts"),
        ("12;;;::0", "no step of 0"),
    ] {
        let message = view(&bytes, how).unwrap_err().0;
        assert!(message.contains(cause), "{how}: {message}");
    }
}

#[test]
fn long_output_is_elided() {
    let bytes = counting(1 << 14);
    let text = |how| view(&bytes, how).unwrap().text(PLAIN);
    assert!(!text("1000").contains("..."));
    assert_eq!(text("1001"), "0 1 2 ... 998 999 1000\n");
    assert_eq!(text("1000x2"), "0 1\n2 3\n4 5\n...\n1994 1995\n1996 1997\n1998 1999\n");
    assert!(text("2x2x2x2x2x2x2x2x2x2x2x2x2x2").lines().count() < 700);
}

#[test]
fn statistics_leave_out_what_is_not_finite() {
    let bytes = floats([3.0, -4.0, f32::INFINITY, f32::NAN]);
    let line = |element| Array::new(&bytes, element).statistics().to_string();
    assert_eq!(line(Element::F32), "min -4, max 3, 1 NaN (first at [3]), 1 infinite");
    assert_eq!(line(Element::C64), "min |5|, max |5|, 1 NaN (first at [1]), 0 infinite");
    let wide = [u64::MAX - 1, u64::MAX].map(u64::to_le_bytes).concat();
    let line = Array::new(&wide, Element::U64).statistics().to_string();
    assert_eq!(line, "min 18446744073709551614, max 18446744073709551615");
}

fn tree(values: &[f32]) -> f32 {
    match values {
        [only] => *only,
        _ => tree(&values[..values.len() / 2]) + tree(&values[values.len() / 2..]),
    }
}

#[test]
fn checksums_catch_a_dropped_element_a_nan_and_a_wrong_imaginary_part() {
    let mut random = fastrand::Rng::with_seed(2);
    for sign in [1.0, -1.0] {
        let values: Vec<_> = (0..10_000).map(|_| sign * (0.5 + random.f32())).collect();
        let bytes = floats(values.iter().copied());
        let verify =
            |value: f32| Array::new(&bytes, Element::F32).checksum().verify(Value::Real(value.into()), None);
        assert_eq!(verify(tree(&values)), Ok(()));
        assert!(verify(tree(&values[1..])).unwrap_err().to_string().contains("they differ by"));
        assert!(verify(f32::NAN).is_err());
    }
    let bytes = floats([1.0, 2.0, 3.0, 4.0, f32::NAN, f32::INFINITY]);
    let verify = |bytes, element, value: &str, tolerance| {
        let checksum = Array::new(bytes, element).checksum();
        checksum.verify(value.parse().unwrap(), tolerance).map_err(|wrong| wrong.to_string())
    };
    assert_eq!(verify(&bytes[..16], Element::C64, "(4+6j)", None), Ok(()));
    assert!(
        verify(&bytes[..16], Element::C64, "4,-6", None)
            .unwrap_err()
            .contains("imaginary parts differ by 12")
    );
    assert_eq!(verify(&bytes[..16], Element::C64, "4.4e+0+6.5i", Some(0.5)), Ok(()));
    assert!(verify(&bytes[..20], Element::F32, "nan", Some(f64::INFINITY)).is_err());
    assert!(verify(&bytes[20..], Element::F32, "inf", None).is_err());
    assert!(verify(&[200, 100], Element::U8, "44", None).unwrap_err().ends_with("wrapped at 8 bits"));
}

#[test]
fn an_honest_tree_reduction_of_ten_million_values_agrees() {
    let mut random = fastrand::Rng::with_seed(3);
    let some: Vec<_> = (0..100_000).map(|_| random.f32()).collect();
    let (values, bytes) = (some.repeat(100), floats(some).repeat(100));
    let checksum = Array::new(&bytes, Element::F32).checksum();
    assert_eq!(checksum.verify(Value::Real(tree(&values).into()), None), Ok(()));
    assert!(checksum.tolerance[0] < 4e-6 * checksum.sum.height());
}

#[test]
fn one_nan_among_many_is_seen_in_a_shrunk_heat_map() {
    let mut values = vec![1.0; 5000 * 3];
    (values[4999], values[5000], values[5001]) = (f32::NAN, -7.0, 2.0);
    let bytes = floats(values);
    let grid = Array::shaped(&bytes, Element::F32, 0, &"3x5000".parse().unwrap(), None).unwrap().heat_map();
    assert_eq!((grid.rows, grid.columns, grid.step), (3, 1667, [1, 3]));
    assert!(grid.cells[1666].unwrap().is_nan() && grid.cells[1667] == Some(-7.0));
}
