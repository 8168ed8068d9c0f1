from rerunner.mining.signatures import called_signatures

TYPESCRIPT = """
/** function fake() {} */
export interface Options {
  strict?: boolean; // whole names
}
export function name(
  input = "",
  options: Options = {},
): string | undefined {
  const local = 1;
}
export const keep = (key: string): boolean => key !== "secret";
export function unused() {}
"""


def texts(path, before, after, tests):
    return [(each.text, each.is_new) for each in called_signatures({path: before}, {path: after}, tests)]


def test_a_new_parameter_and_its_type_are_given_without_any_body():
    assert texts(
        "a.ts", "export function name(input) {}", TYPESCRIPT, "name('a', {}); keep(fake, local)"
    ) == [
        ('export function name(input = "", options: Options = {}): string | undefined', True),
        ("export const keep = (key: string): boolean", True),
        ("export interface Options { strict?: boolean; }", True),
    ]


def test_python_functions_and_methods():
    old = "def size(n):\n    return n\n"
    new = f"{old}class Box:\n    def fill(self, *, fast: bool = False) -> int:\n        return 42\n"
    assert texts("a.py", old, new, "assert size(Box().fill(fast=True))") == [
        ("class Box", True),
        ("def Box.fill(self, *, fast: bool=False) -> int", True),
        ("def size(n)", False),
    ]
