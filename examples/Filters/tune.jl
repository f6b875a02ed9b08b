# In this folder, once LoopTune is added as docs/julia.md says: julia --project tune.jl
using Filters, LoopTune

LoopTune.tune(fir!, zeros(Float32, 4096), rand(Float32, 4143), rand(Float32, 48))
LoopTune.tune(gaussian, randn(Float32, 1024), 2.0f0)
