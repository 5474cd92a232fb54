"""Small programs that have something to hoist."""

KERNEL = """
int input[{size}], output[{size}], gain = {n}, offset = 3;

void _Pragma("entrypoint") run(void)
{{
    for (int row = 0; row < 40; row++)
        for (int i = 0; i < {size}; i++)
            output[i] += (input[i] * (gain + {n}) ^ 0x1234{n}) + (row & 0x7F0F{n}) * offset;
}}

int __attribute__((noinline)) sum(int mask)
{{
    int total = 0;
    for (int i = 0; i < {size}; i++)
        total += output[i] & mask ? 0x4321{n} ^ i : gain;
    return total;
}}

int main(void)
{{
    run();
    return sum(0) != gain * {size};
}}
"""


def write_programs(folder, count):
    folder.mkdir(exist_ok=True)
    paths = [folder / f"kernel{n}.c" for n in range(1, count + 1)]
    for n, path in enumerate(paths, 1):
        path.write_text(KERNEL.format(n=n, size=96 + n))
    return paths
