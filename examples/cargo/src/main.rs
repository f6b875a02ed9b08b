//! Smooths a made-up signal, and prints how much like itself it is at each lag: `denoise TAPS`.

fn correlate(likeness: &mut [f32], signal: &[f32], count: usize) {
    for lag in 0..likeness.len() {
        let mut sum = 0.0;
        for i in 0..count {
            sum += signal[i] * signal[i + lag];
        }
        likeness[lag] = sum;
    }
}

fn main() {
    let taps: usize = std::env::args().nth(1).and_then(|word| word.parse().ok()).expect("usage: denoise TAPS");
    let weights = vec![1.0 / taps as f32; taps];
    let mut signal: Vec<f32> = (0..8192).map(|i| (i * 37 % 101) as f32 - 50.0).collect();
    let mut smooth = vec![0.0; signal.len() - taps];
    let mut likeness = vec![0.0; taps];
    for round in 0..600 {
        signal[round] += 1.0;
        filters::convolve(&mut smooth, &signal, &weights);
        correlate(&mut likeness, &smooth, smooth.len() - taps);
    }
    println!("{likeness:?}");
}
