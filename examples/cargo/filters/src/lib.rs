/// Each output is the weighted sum of the samples from its place on.
pub fn convolve(output: &mut [f32], samples: &[f32], weights: &[f32]) {
    for (out, window) in output.iter_mut().zip(samples.windows(weights.len())) {
        *out = window.iter().zip(weights).map(|(sample, weight)| sample * weight).sum();
    }
}
