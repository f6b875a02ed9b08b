// Written by libm_tables.py, which `./dev libm` runs.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace looptune::libm {

inline constexpr std::array ln2Parts{0x1.62e42fefa3800p-1, 0x1.ef35793c76730p-45};
inline constexpr std::array piParts{0x1.921fb54400000p+1, 0x1.0b4611a600000p-33, 0x1.3198a2e037073p-68};

struct Coefficient {
  double high;
  double low;
};

// e^x, for |x| up to ln(2) / 2.
/// Within 2^-65.
inline constexpr std::array<Coefficient, 14> expSeries{{{0x1.0000000000000p+0, 0x0.0p+0},
                                                        {0x1.0000000000000p+0, 0x0.0p+0},
                                                        {0x1.0000000000000p-1, 0x0.0p+0},
                                                        {0x1.5555555555555p-3, 0x1.5555555555555p-57},
                                                        {0x1.5555555555556p-5, -0x1.c6d4fc958b104p-60},
                                                        {0x1.1111111111111p-7, 0x1.7b4b5ceaf7978p-62},
                                                        {0x1.6c16c16c162d6p-10, -0x1.5a34006074adfp-67},
                                                        {0x1.a01a01a019b2bp-13, -0x1.36a0220c0d73ep-68},
                                                        {0x1.a01a01a6d7831p-16, -0x1.b840102b8a0acp-70},
                                                        {0x1.71de3a5904949p-19, 0x1.bc70691f05468p-74},
                                                        {0x1.27e4db67ac2b0p-22, 0x1.9b9848595b39ep-76},
                                                        {0x1.ae64344d76c0cp-26, 0x1.9870d975417bfp-80},
                                                        {0x1.1f72fc83bcbc7p-29, 0x1.4535eca6bc00ap-84},
                                                        {0x1.61b2b02877046p-33, -0x1.12e487f94f326p-89}}};
/// Within 2^-36.
inline constexpr std::array<Coefficient, 9> shortExpSeries{{{0x1.0000000000000p+0, 0x0.0p+0},
                                                            {0x1.fffffffff61fdp-1, -0x1.1a1d5c0eaea99p-55},
                                                            {0x1.fffffffffe069p-2, -0x1.3ef832b370aa7p-56},
                                                            {0x1.5555557e71355p-3, -0x1.fe683877003dcp-57},
                                                            {0x1.55555565c5602p-5, 0x1.2dd9ea9ef59cap-60},
                                                            {0x1.1110a62213e0dp-7, 0x1.f3dd5c29bf254p-62},
                                                            {0x1.6c166be7451fep-10, 0x1.f2373b52f5f66p-67},
                                                            {0x1.a17df318bb0c4p-13, 0x1.ed7df9595346ap-67},
                                                            {0x1.a136b08f4d167p-16, -0x1.87c60b6bb5c8ap-70}}};

// log((1 + s) / (1 - s)) / s, as a series in s^2, for quotients between sqrt(1/2) and sqrt(2).
/// Within 2^-66.
inline constexpr std::array<Coefficient, 10> logSeries{{{0x1.0000000000000p+1, 0x0.0p+0},
                                                        {0x1.5555555555555p-1, 0x1.557583bf2f7b2p-55},
                                                        {0x1.9999999999998p-2, 0x1.fe0e868701cfcp-57},
                                                        {0x1.2492492492959p-2, 0x1.b22d40e836274p-59},
                                                        {0x1.c71c71c64c8c8p-3, -0x1.f5208a8c48e00p-57},
                                                        {0x1.745d17d353561p-3, -0x1.b2f1b2ba6266bp-57},
                                                        {0x1.3b137b347157bp-3, 0x1.a71d59fcdc44cp-58},
                                                        {0x1.111d273f01a61p-3, 0x1.e983362f101a1p-57},
                                                        {0x1.debedb96696e4p-4, 0x1.c7f3e305f9e4ep-58},
                                                        {0x1.e6afc91944400p-4, 0x1.01a41fcef4f1dp-58}}};
/// Within 2^-38.
inline constexpr std::array<Coefficient, 6> shortLogSeries{{{0x1.0000000000000p+1, 0x0.0p+0},
                                                            {0x1.5555555564e97p-1, -0x1.0026f1c15890dp-55},
                                                            {0x1.999998cafbbe2p-2, -0x1.0ae82ba9db49ep-56},
                                                            {0x1.249323e501d94p-2, -0x1.657df0a63cd1ep-56},
                                                            {0x1.c67ad9ecb9497p-3, 0x1.6c07f321d7dddp-57},
                                                            {0x1.8c8c1378bf76ep-3, -0x1.d862406627f4ap-59}}};

// sin(x) / x, as a series in x^2, for |x| up to pi / 2.
/// Within 2^-64.
inline constexpr std::array<Coefficient, 10> sinSeries{{{0x1.0000000000000p+0, 0x0.0p+0},
                                                        {-0x1.5555555555555p-3, -0x1.5550a8068e835p-57},
                                                        {0x1.1111111111111p-7, 0x1.8897b091e8354p-64},
                                                        {-0x1.a01a01a01a00dp-13, -0x1.49d2fda06d3bfp-70},
                                                        {0x1.71de3a556b9b6p-19, -0x1.383ae120e618bp-73},
                                                        {-0x1.ae64567e733b3p-26, 0x1.7e5de99a77a11p-87},
                                                        {0x1.612460b6aaf71p-33, 0x1.40e4d9f6cfcf6p-88},
                                                        {-0x1.ae7ee3a7d5440p-41, 0x1.a8bc06b53458fp-95},
                                                        {0x1.9507ff18a997ap-49, -0x1.0f26cbdb6f6c0p-105},
                                                        {-0x1.275f30b5c606ap-57, -0x1.21473d835ac79p-111}}};
/// Within 2^-33.
inline constexpr std::array<Coefficient, 6> shortSinSeries{
    {{0x1.0000000000000p+0, 0x0.0p+0},
     {-0x1.555555546052bp-3, -0x1.f3b94ee8a10b3p-57},
     {0x1.11110fdaaf3aap-7, 0x1.ae68e810fe99fp-61},
     {-0x1.a01905ba133dfp-13, 0x1.c48bf67464ab2p-68},
     {0x1.7196917721788p-19, -0x1.0a1c5823dcdfap-77},
     {-0x1.9db1cb2436eafp-26, -0x1.3caa50dc8f88ep-81}}};

/// Arguments on which glibc misses the nearest number, and a digest of what it gives instead.
struct Fingerprint {
  std::string_view function;
  /// Each result's bits are added to 31 times the digest so far.
  std::uint64_t digest;
  /// In steps of 2^-16. `pow` gets each as both its arguments.
  std::array<std::uint32_t, 24> probes;
};

inline constexpr double probeStep = 0x1p-16;
inline constexpr std::array<Fingerprint, 10> fingerprints{
    {{"exp", 0xc99c50e2484f599b, {67009, 67500, 71559, 73753, 74447,  75248,  79829,  80995,
                                  83038, 84326, 84636, 84924, 84949,  84979,  87841,  89264,
                                  91882, 92880, 93890, 97034, 100275, 105623, 105923, 108886}},
     {"expf", 0xd3cc7996e23b43ae, {65736, 67978, 70298, 70587, 70601, 71900, 71911,  72135,
                                   75601, 76050, 76054, 80005, 80340, 81335, 83253,  84123,
                                   85404, 87173, 90404, 91781, 95805, 96868, 104167, 106677}},
     {"log", 0x8a4dea919be60f38, {66335, 66559, 67820, 68851, 69819, 69987, 70035, 70158,
                                  70778, 71137, 71330, 71509, 71803, 72225, 72236, 72508,
                                  73831, 74061, 75156, 75798, 75844, 76378, 76424, 78357}},
     {"logf", 0xf55a0b95433a42db, {65699, 65735, 65777, 65811, 65835, 65846, 65853, 65854,
                                   65888, 65910, 65938, 65939, 65946, 65947, 65964, 65978,
                                   65980, 65982, 65998, 66009, 66025, 66031, 66041, 66044}},
     {"pow", 0xfe29b93bf623a6c2, {67097,  68856,  78993,  81741,  84765,  85088,  87757,  88680,
                                  90024,  91209,  92354,  95733,  96053,  104737, 105948, 106921,
                                  110237, 112135, 115029, 115365, 115738, 118420, 121545, 123129}},
     {"powf", 0xd86e052a8e52b1bd, {66029,  70071,  73913,  74609,  76471,  76915,  77929,  81200,
                                   81791,  82379,  85726,  86969,  87972,  88110,  90136,  92917,
                                   100226, 100620, 102509, 102786, 103006, 105543, 106406, 106901}},
     {"sin", 0x17bc0166b175a2d9, {65809,  65914,  67731,  68880,  73982,  77495,  78166,  79606,
                                  82757,  88708,  110763, 116391, 119915, 121345, 122786, 123080,
                                  124177, 125736, 127811, 130337, 132455, 136900, 137870, 142227}},
     {"sinf", 0x3845eb79869755fa, {65754, 67864, 69264, 72343, 72794, 74661, 75180, 75304,
                                   75837, 76654, 77143, 77724, 81988, 82455, 83786, 85575,
                                   86573, 87099, 89418, 89602, 89677, 92077, 93030, 93914}},
     {"cos", 0x7f79d6f4aa7e44ca, {66174, 67308, 69619, 70073, 70255, 70386, 70509, 70546,
                                  71803, 72475, 72485, 72891, 73057, 73543, 74902, 75419,
                                  75469, 75626, 76024, 76352, 76520, 77512, 77591, 78637}},
     {"cosf", 0x6911a1cb6d8bb89b, {65543, 65565, 65587, 65600, 65666, 65676, 65703, 65712,
                                   65739, 65772, 65786, 65841, 65865, 65881, 65905, 65910,
                                   65940, 65982, 65993, 66066, 66093, 66108, 66116, 66149}}}};

} // namespace looptune::libm
