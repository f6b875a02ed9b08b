"""Generated programs whose sizes and data are all constants, so that LLVM may compute parts of them itself."""

import random

# On both sides of the size up to which LLVM unrolls a nest.
SIZES = [2, 3, 5, 8, 9, 12, 16, 17, 20, 24, 32, 33, 40, 48, 64, 70, 100, 130, 160]
FILLS = ["0.1", "0.7 / (ROW + 3)", "(ROW * 3 + COLUMN + 1) / 7.0", "(ROW * COLUMN % 5 + 1) / 3.0", "COLUMN * 0.1", "table[COLUMN % 8]"]

# Each has its text, in which M, N and K are sizes, and the number of its loops.
NESTS = [
    ("EACH(i, M) EACH(j, N) { T s = START; EACH(k, K) s += a[i][k] * b[k][j]; c[i][j] = s; }", 3),
    ("EACH(i, M) EACH(k, K) EACH(j, N) c[i][j] += (T)1.3 * a[i][k] * b[k][j];", 3),
    ("EACH(i, M) { T s = START; EACH(k, K) s += a[i][k] * x[k]; c[i][0] = s * (T)0.3 + c[i][1]; }", 2),
    ("EACH(j, N) EACH(k, K) c[0][j] += b[k][j] * x[k];", 2),
    ("EACH(i, M) { T s = START; EACH(j, N) c[i][j] = s = s * (T)0.9 + (T)0.7; }", 2),
    ("EACH(i, M) { c[i][0] = START; EACH(j, N - 1) c[i][j + 1] = (T)0.3 / (c[i][j] * (T)0.7 + (T)1.1); }", 2),
    ("EACH(i, M) EACH(j, N) c[i][j] = c[i][j] * (T)0.7 + (T)0.1 * i;", 2),
    ("EACH(i, M) EACH(j, N) { T s = START; EACH(k, 8) s += table[k] * c[i][j]; c[i][j] = s; }", 3),
    ("EACH(i, M) EACH(k, K) a[i][k] = a[i][k] * x[k] + (T)0.7;", 2),
    # In these LLVM need only unroll the inner loop to have both factors.
    ("EACH(i, M) EACH(k, K) a[i][k] += x[k] * (T)0.7;", 2),
    ("EACH(i, M) EACH(k, K) a[i][k] += x[k] * x[K - 1 - k];", 2),
    ("EACH(i, M) EACH(k, K) a[i][k] += (T)k * (T)0.7;", 2),
    ("EACH(i, M) { T s = c[i][0]; EACH(k, K) s += x[k] * (T)0.7; c[i][0] = s; }", 2),
    ("EACH(i, M) { T s = (T)0.7; EACH(j, N) c[i][j] += (s *= (T)0.9) * (T)0.3; }", 2),
]


class ConstantProgram:
    """Fills some arrays and runs nests on them. `hints` has one entry for each loop, in the order of the source."""

    def __init__(self, seed):
        pick = random.Random(seed)
        least = pick.choice([0, 3, 6, 10])
        self.sizes = {name: pick.choice(SIZES[least:]) for name in "MNK"}
        self.type = pick.choice(["float", "double"])
        self.storage = pick.choice(["", "static"])
        self.hints = []
        self.statements = []
        for array, rows, columns in [("a", "M", "K"), ("b", "K", "N"), ("c", "M", "N")]:
            value = pick.choice(FILLS).replace("ROW", "i").replace("COLUMN", "j")
            self.add(pick, f"EACH(i, {rows}) EACH(j, {columns}) {array}[i][j] = {value};", 2, 0.1)
        self.add(pick, "EACH(j, K) x[j] = " + pick.choice(FILLS).replace("ROW", "1").replace("COLUMN", "j") + ";", 1, 0)
        for _ in range(pick.randint(1, 2)):
            text, loops = pick.choice(NESTS)
            self.add(pick, text.replace("START", pick.choice(["0", "(T)0.7"])), loops, 0.85)

    def add(self, pick, text, loops, chance):
        hints = [""] * loops
        if pick.random() < chance:
            hints[pick.randrange(loops - 1)] = pick.choice(
                [f"outer_vectorize({pick.choice([2, 4, 8, 16, 32])})", f"outer_jam({pick.choice([2, 4, 8])})", "outer_interchange(enable)", "outer_tile(4)"])
            hints[-1] = pick.choice(["", "unroll(disable)", "unroll(full)" if max(self.sizes.values()) <= 40 else ""])
            hints = [hints[0] + " guard_min_trips(1)"] + [each and each + " guard(enclosed)" for each in hints[1:]]
        self.hints += hints
        self.statements.append(text)

    def function(self, name):
        sizes = ", ".join(f"{size} = {value}" for size, value in self.sizes.items())
        return (f"#define EACH(index, count) for (int index = 0; index < count; index++)\nvoid {name}(void *out) {{\n"
                f"typedef {self.type} T;\nenum {{ {sizes} }};\nstatic const T table[] = {{0.1, 0.2, 0.3, 0.7, 1.1, 1.3, 1.7, 1.9}};\n"
                f"{self.storage} T a[M][K], b[K][N], c[M][N], x[K];\n" + "\n".join(self.statements) +
                "\n__builtin_memcpy(out, c, sizeof c);\n__builtin_memcpy((char *)out + sizeof c, a, sizeof a);\n}\n")
