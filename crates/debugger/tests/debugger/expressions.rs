//! C's expressions, and what is said of values that there are not.

use crate::Case;

#[test]
fn expressions_have_the_values_and_types_that_c_gives_them() {
    let source = "typedef struct { float weight; short codes[3]; uchar flag; } Item;
constant int primes[4] = {2, 3, 5, 7};
void set(int *to) {
    *to = 4;
}
kernel void k(global int *in, global int *out) {
    int g = get_global_id(0), later, picked;
    float4 v = (float4)(1.5f, -2, 0.1f, g);
    Item item = {2.5f, {1, -2, 3}, 200}, part;
    int grid[2][3] = {{1, 2, 3}, {4, 5, 6}};
    global Item *items = (global Item *)out;
    bool is = g == 5;
    part.flag = 1;
    set(&picked);
    items[g] = item;
    out[100 + g] = grid[g % 2][g % 3] + primes[g % 4] + picked;
    later = 1;
}";
    Case::new(source, 8, 8).converse(
        "
        > break 4 thread 5
        ...
        > run
        ...
        > print to
        $1 = <not available>
        > print *to
        error: `to` is not available
        > break 17 thread 5
        ...
        > continue
        ...
        > print v
        $2 = {1.5, -2, 0.1, 5}
        > print v.wzx
        $3 = {5, 0.1, 1.5}
        > print v.hi.y + v.s1 * v[0]
        $4 = 2
        > print item
        $5 = {weight = 2.5, codes = {1, -2, 3}, flag = 200}
        > print part
        $6 = {weight = <uninitialised>, codes = {<uninitialised>, <uninitialised>, <uninitialised>}, flag = 1}
        > print later
        $7 = <uninitialised>
        > print later + 1
        error: `later` is uninitialised
        > print grid
        $8 = {{1, 2, 3}, {4, 5, 6}}
        > print *grid[1] + (items + g)->codes[g - 4] + primes[3]
        $9 = 9
        > print in[g]@3
        $10 = {15, 18, 21}
        > print &in[2]
        $11 = (int *) 0x... <in+8>
        > print &items[2] - items
        $12 = 2
        > print/x -1
        $13 = 0xffffffff
        > print -7 / 2 + -7 % 2 + (1u > -1) + (item.flag << 1 >> 2)
        $14 = 96
        > print (unsigned char)300 + (int)2.9 + 010 + 'a' + sizeof(Item) + sizeof v
        $15 = 179
        > print g > 9 && in[9999] ? 1.0 : 1 / 4.0f
        $16 = 0.25
        > print $5.codes[2] + $ + get_local_size(0) + picked
        $17 = 15.25
        > print is
        $18 = true
        > print isnan(0.0f / 0.0f)
        $19 = 1
        > whatis items->codes
        type = short [3]
        > whatis 1u + 1l
        type = long
        > x/3dw in + 1
        0x... <in+4>: 3 6 9
        > matrix grid
        1 2 3
        4 5 6
        > matrix in 4x4 [1:3,:2]
        12 15
        24 27
        > print in[4096]
        error: that lies outside `in`, which has 4,096 elements
        > print item.codes[9]
        error: that lies outside `item`, which has 12 bytes
        > print *(int *)0
        error: the launch has no memory at 0x0
        > print &g
        error: that is not in memory, so it has no address
        > print g / (g - 5)
        error: division by zero
        > print v.q
        error: a `float4` has no member `q`
        > print to
        error: `to` is not in scope here
        > print g = 3
        error: a recorded launch cannot be changed; `==` compares
        > print (g
        error: a `)` is missing
        > print 99999999999999999999
        error: `99999999999999999999` is not a number that fits in 64 bits
        > print in[0]@99999999999
        error: a value has at most 16 MiB",
    );
}

#[test]
fn any_words_give_an_answer_or_a_message() {
    let source = "kernel void k(global int *in, global int *out) {
    int2 v = (int2)(1, 2);
    int a[3] = {in[0]};
    out[a[get_global_id(0) % 3]] = v.x;
}";
    let mut console = warptape_debugger::Console::new(Case::new(source, 8, 4).debugger());
    let commands = console.complete("").1;
    let words: Vec<_> =
        "in v a .x .lo [ ] ( ) * & - + / % << ? : , @ $ $1 $v3 0 1 4 -1 1e999 18446744073709551615 (int*) \
        (float) sizeof if thread finding end 2x2 /x /3sb all locals threads k é ' \u{1b}[2J"
            .split(' ')
            .collect();
    let (mut rng, mut answers) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..6000 {
        let words = (0..rng.usize(..5))
            .map(|_| [words[rng.usize(..words.len())], if rng.bool() { " " } else { "" }].concat());
        let line = format!(" {}", words.collect::<String>());
        let (line, before) =
            (commands[rng.usize(..commands.len())].clone() + &line, console.debugger.position());
        console.complete(&line);
        match console.execute(&line) {
            Ok(text) => {
                assert!(!text.contains('\u{1b}'), "{line:?}");
                answers += 1;
            }
            Err(_) => assert_eq!(console.debugger.position(), before, "{line:?}"),
        }
    }
    assert!(answers > 500);
    for deep in ["(".repeat(400), "-".repeat(400) + "1", "1+".repeat(5000) + "1"] {
        assert!(console.execute(&format!("print {deep}")).unwrap_err().to_string().contains("at most"));
    }
    assert!(console.execute(&format!("print {}1", "in[1]+".repeat(90))).unwrap().ends_with("= 271\n"));
}

#[test]
fn mutants_have_a_value_or_an_error() {
    let source = "typedef struct { float weight; short codes[3]; } Item;
kernel void k(global int *in, global int *out) {
    int g = get_global_id(0), grid[2][3] = {{1, 2, 3}, {4, 5, 6}};
    float4 v = g;
    Item item = {2.5f, {1, -2, 3}};
    out[g] = grid[g % 2][1] + v.x + item.codes[g % 3];
}";
    let mut console = warptape_debugger::Console::new(Case::new(source, 8, 8).debugger());
    ["break 6", "continue"].iter().for_each(|command| _ = console.execute(command).unwrap());
    let odd = ["* ", "& ", "@ ", "? ", ": ", "% ", "sizeof ", "(long)", "(Item *)", "1e999 ", "'", "->", "$"];
    let words = [
        "grid[g % 2][1] + (float) in[g + 3] * v.wzyx.x / (g - g) ",
        "g > 2 && ! item.codes[1] ? * (out + 1) << 3 : - sizeof (item) ",
        "* in @ 4 ",
    ]
    .map(|text| warptape_fuzz::Words::new(text, &odd));
    let share = warptape_fuzz::run("expressions", 600, |random| {
        let text = words[random.usize(..words.len())].mutant(random);
        console.execute(&format!("print {text}")).is_ok()
    });
    assert!((0.05..0.9).contains(&share), "{share}");
}
