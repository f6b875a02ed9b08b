// Loops that LLVM's hints can do little for, in safe Rust. Each `args` line gives the sizes that the benchmark calls it with.

// args: n=4000 pixels.length=4100
#[inline(never)]
pub fn brighten(pixels: &mut [u8], settings: &[i32], n: i32) {
    for i in 0..(n + settings[0] / 256) as usize {
        pixels[i] = pixels[i].wrapping_add(settings[1] as u8);
    }
}

// args: length=4096 width=60
#[inline(never)]
pub fn bucket_of(values: &[u32], bucket: &mut [u32], width: u32) {
    for (bucket, value) in bucket.iter_mut().zip(values) {
        *bucket = value / width;
    }
}

// args: rows=200 cols=96 table.length=19200 mean.length=96
#[inline(never)]
pub fn column_means(table: &[f64], mean: &mut [f64], rows: usize, cols: usize) {
    for c in 0..cols {
        mean[c] = 0.0;
        for r in 0..rows {
            mean[c] += table[r * cols + c];
        }
        mean[c] /= rows as f64;
    }
}

// args: width=192 height=40 size=5 length=9000
#[inline(never)]
pub fn convolve(input: &[f32], kernel: &[f32], out: &mut [f32], width: usize, height: usize, size: usize) {
    let pitch = width + size - 1;
    for y in 0..height {
        for x in 0..width {
            let mut sum = 0.0;
            for dy in 0..size {
                for dx in 0..size {
                    sum += input[(y + dy) * pitch + x + dx] * kernel[dy * size + dx];
                }
            }
            out[y * width + x] = sum;
        }
    }
}

// args: weights.length=18432 bias.length=64 y.length=64 x.length=288
#[inline(never)]
pub fn dense_layer(weights: &[f32], bias: &[f32], x: &[f32], y: &mut [f32]) {
    for ((out, row), &bias) in y.iter_mut().zip(weights.chunks_exact(x.len())).zip(bias) {
        let sum = row.iter().zip(x).fold(bias, |sum, (weight, x)| sum + weight * x);
        *out = if sum > 0.0 { sum } else { 0.0 };
    }
}

// args: length=4096
#[inline(never)]
pub fn deviations(mean: &[f32], square: &[f32], deviation: &mut [f32]) {
    for i in 0..deviation.len() {
        deviation[i] = (2.0 + square[i] - mean[i] * mean[i]).sqrt();
    }
}

// args: length=3000 threshold=2000
#[inline(never)]
pub fn first_above(values: &[i32], threshold: i32) -> Option<usize> {
    values.iter().position(|&value| value > threshold)
}

// args: length=256
#[inline(never)]
pub fn gravity(x: &[f32], y: &[f32], ax: &mut [f32], ay: &mut [f32]) {
    for i in 0..x.len() {
        let (mut fx, mut fy) = (0.0, 0.0);
        for j in 0..x.len() {
            let (dx, dy) = (x[j] - x[i], y[j] - y[i]);
            let squared = dx * dx + dy * dy + 0.01;
            let pull = 1.0 / (squared * squared.sqrt());
            fx += dx * pull;
            fy += dy * pull;
        }
        ax[i] = fx;
        ay[i] = fy;
    }
}

// args: length=256 limit=200
#[inline(never)]
pub fn mandelbrot(steps: &mut [i32], limit: i32) {
    let width = steps.len();
    for (x, out) in steps.iter_mut().enumerate() {
        let (cr, ci) = (-2.0 + 2.5 * x as f32 / width as f32, 0.3);
        let (mut zr, mut zi, mut count) = (0.0f32, 0.0f32, 0);
        while count < limit && zr * zr + zi * zi < 4.0 {
            (zr, zi) = (zr * zr - zi * zi + cr, 2.0 * zr * zi + ci);
            count += 1;
        }
        *out = count;
    }
}

// args: m=96 n=128 depth=100 length=12800
#[inline(never)]
pub fn matmul(a: &[f32], b: &[f32], c: &mut [f32], m: usize, n: usize, depth: usize) {
    for i in 0..m {
        for j in 0..n {
            let mut sum = 0.0;
            for k in 0..depth {
                sum += a[i * depth + k] * b[k * n + j];
            }
            c[i * n + j] = sum;
        }
    }
}

// args: length=16384 channels=4
#[inline(never)]
pub fn premultiply(input: &[u8], out: &mut [u8], channels: usize) {
    for (from, to) in input.chunks_exact(channels).zip(out.chunks_exact_mut(channels)) {
        for c in 0..channels {
            to[c] = (from[c] as u32 * from[channels - 1] as u32 / 255) as u8;
        }
    }
}

// args: frames=512 channels=16 length=8192
#[inline(never)]
pub fn smooth_channels(input: &[f32], out: &mut [f32], frames: usize, channels: usize) {
    for c in 0..channels {
        let mut level = 0.0;
        for t in 0..frames {
            level += 0.1 * (input[t * channels + c] - level);
            out[t * channels + c] = level;
        }
    }
}

// args: length=3000 sentinel=5000
#[inline(never)]
pub fn add_until(total: &mut [u32], step: &[i32], sentinel: i32) -> usize {
    let mut i = 0;
    while i < step.len() && step[i] != sentinel {
        total[i] = total[i].wrapping_add(step[i] as u32);
        i += 1;
    }
    i
}

// args: n=96 length=16384
#[inline(never)]
pub fn checked_product(a: &[f32], b: &[f32], c: &mut [f32], n: usize) -> Option<()> {
    for i in 0..n {
        for j in 0..n {
            let mut sum = 0.0;
            for k in 0..n {
                sum += a.get(i * n + k)? * b.get(k * n + j)?;
            }
            *c.get_mut(i * n + j)? = sum;
        }
    }
    Some(())
}

// args: height=96 width=200 radius=2 length=19200
#[inline(never)]
pub fn clamped_blur(input: &[f32], weights: &[f32], out: &mut [f32], height: isize, width: isize, radius: isize) {
    for y in 0..height {
        for x in 0..width {
            let mut sum = 0.0;
            for dy in -radius..=radius {
                for dx in -radius..=radius {
                    let (row, column) = ((y + dy).clamp(0, height - 1), (x + dx).clamp(0, width - 1));
                    sum += input[(row * width + column) as usize] * weights[((dy + radius) * (2 * radius + 1) + dx + radius) as usize];
                }
            }
            out[(y * width + x) as usize] = sum;
        }
    }
}

// args: length=16000 wanted=9
#[inline(never)]
pub fn count_tabs(text: &[u8], wanted: u8) -> usize {
    text.iter().filter(|&&byte| byte == wanted).count()
}

// args: length=2003 flux.length=2000
#[inline(never)]
pub fn gas_flux(a: &[f32], b: &[f32], flux: &mut [f32]) {
    for i in 0..flux.len() {
        let density = 3.0 + (a[i] + a[i + 3]) / -12.0 + 7.0 * (a[i + 1] + a[i + 2]) / 12.0;
        let speed = ((b[i] + b[i + 3]) / -12.0 + 7.0 * (b[i + 1] + b[i + 2]) / 12.0) / density;
        flux[i] = (density * speed * speed + density.log10()) / (1.0 + speed * speed / 3.0);
    }
}

// args: length=4096
#[inline(never)]
pub fn keep_positive(input: &[f32], out: &mut [f32]) -> usize {
    let mut kept = 0;
    for &value in input {
        if value > 0.0 {
            out[kept] = value;
            kept += 1;
        }
    }
    kept
}

#[derive(Clone, Copy)]
pub struct Complex {
    pub re: f32,
    pub im: f32,
}

// args: length=1500
#[inline(never)]
pub fn mix_down(out: &mut [Complex], signal: &[Complex], carrier: &[Complex]) {
    for i in 0..out.len() {
        let (x, y) = (signal[i], carrier[i]);
        out[i] = Complex { re: x.re * y.re - x.im * y.im, im: x.re * y.im + x.im * y.re };
    }
}

// args: length=2000
#[inline(never)]
pub fn name_hash(name: &[u8]) -> u32 {
    name.iter().fold(7, |hash, &byte| hash.wrapping_mul(131).wrapping_add(byte as u32))
}

// args: atoms=256 listed=64 length=3072 neighbours.length=16384 neighbours=0..1023
#[inline(never)]
pub fn pair_forces(x: &[f64], neighbours: &[u32], f: &mut [f64], atoms: usize, listed: usize) {
    for i in 0..atoms {
        let (mut fx, mut fy, mut fz) = (0.0, 0.0, 0.0);
        for k in 0..listed {
            let j = neighbours[i * listed + k] as usize;
            let (dx, dy, dz) = (x[3 * i] - x[3 * j], x[3 * i + 1] - x[3 * j + 1], x[3 * i + 2] - x[3 * j + 2]);
            let r2 = dx * dx + dy * dy + dz * dz;
            if r2 < 1.6 {
                let s2 = 1.0 / (r2 + 0.5);
                let s6 = s2 * s2 * s2;
                let force = 48.0 * s6 * (s6 - 0.5) * s2;
                fx += dx * force;
                fy += dy * force;
                fz += dz * force;
                f[3 * j] -= dx * force;
                f[3 * j + 1] -= dy * force;
                f[3 * j + 2] -= dz * force;
            }
        }
        f[3 * i] += fx;
        f[3 * i + 1] += fy;
        f[3 * i + 2] += fz;
    }
}

// args: rows=130 columns=200 length=26000
#[inline(never)]
pub fn relax_grid(u: &mut [f64], source: &[f64], rows: usize, columns: usize) {
    for i in 1..rows - 1 {
        for j in 1..columns - 1 {
            let at = i * columns + j;
            u[at] = (u[at - 1] + u[at + 1] + u[at - columns] + u[at + columns] + source[at]) * 0.2;
        }
    }
}

// args: length=4096
#[inline(never)]
pub fn running_total(lengths: &[u8], offsets: &mut [u32]) {
    let mut total = 0u32;
    for (offset, &length) in offsets.iter_mut().zip(lengths) {
        total = total.wrapping_add(length as u32 + 4);
        *offset = total;
    }
}

// args: out.length=2006 input.length=2000 shape.length=7
#[inline(never)]
pub fn smear(out: &mut [f32], input: &[f32], shape: &[f32]) {
    for i in 0..input.len() {
        for k in 0..shape.len() {
            out[i + k] += input[i] * shape[k];
        }
    }
}

#[inline(never)]
fn smooth_line(line: &mut [f32], count: usize, stride: usize) {
    let mut past = [0.0f32; 3];
    for i in 0..count {
        let now = 0.4 * line[i * stride] + 0.9 * past[0] - 0.4 * past[1] + 0.1 * past[2];
        past = [now, past[0], past[1]];
        line[i * stride] = now;
    }
}

// args: height=120 width=200 length=24000
#[inline(never)]
pub fn smooth_columns(image: &mut [f32], height: usize, width: usize) {
    for x in 0..width {
        smooth_line(&mut image[x..], height, width);
    }
}

// args: length=2048
#[inline(never)]
pub fn softmax(x: &[f32], y: &mut [f32]) {
    let mut sum = 0.0;
    for (y, x) in y.iter_mut().zip(x) {
        *y = (8.0 * x).exp();
        sum += *y;
    }
    y.iter_mut().for_each(|y| *y /= sum);
}

// args: length=3001 flux.length=3000
#[inline(never)]
pub fn upwind_flux(tracer: &[f64], wind: &[f64], flux: &mut [f64]) {
    for i in 2..flux.len() {
        let (from, behind, to) = if wind[i] > 0.0 { (i - 1, i - 2, i) } else { (i, i + 1, i - 1) };
        flux[i] = wind[i] * (tracer[from] + 0.25 * (tracer[to] - tracer[behind]));
    }
}

// args: length=6000
#[inline(never)]
pub fn value_range(samples: &[f32]) -> (f32, f32) {
    let (mut low, mut high) = (samples[0], samples[0]);
    for &sample in &samples[1..] {
        if sample > high {
            high = sample;
        } else if sample < low {
            low = sample;
        }
    }
    (low, high)
}

// args: a.length=256 b.length=400 row.length=401
#[inline(never)]
pub fn warp_cost(a: &[f32], b: &[f32], row: &mut [f32]) -> f32 {
    row.fill(1e30);
    row[0] = 0.0;
    for i in 0..a.len() {
        let mut corner = row[0];
        let mut left = 1e30;
        row[0] = left;
        for j in 1..=b.len() {
            let up = row[j];
            let best = if up < corner { up } else { corner };
            let gap = a[i] - b[j - 1];
            left = gap * gap + if left < best { left } else { best };
            row[j] = left;
            corner = up;
        }
    }
    row[b.len()]
}
