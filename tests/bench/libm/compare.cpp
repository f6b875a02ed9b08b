// usage: compare FUNCTION COUNT. Compares results, errno and flags of the two builds of loops.c, on COUNT
// arguments, and then times them. With 2^32, a float function of one argument gets every float.
#include <array>
#include <bit>
#include <cerrno>
#include <cfenv>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <limits>
#include <numbers>
#include <random>
#include <string>

template <typename Real>
using Loop = void(Real *, const Real *, const Real *, long);

// NOLINTBEGIN(readability-identifier-naming): loops.c pastes these names together.
extern "C" {
Loop<float> plain_expf, plain_logf, plain_sinf, plain_cosf, plain_powf;
Loop<float> tuned_expf, tuned_logf, tuned_sinf, tuned_cosf, tuned_powf;
Loop<double> plain_exp, plain_log, plain_sin, plain_cos, plain_pow;
Loop<double> tuned_exp, tuned_log, tuned_sin, tuned_cos, tuned_pow;
}
// NOLINTEND(readability-identifier-naming)

namespace {

/// No width divides it, so each call has a remainder.
constexpr long batch = 251;

template <typename Real>
class Comparison {
public:
  using Bits = std::conditional_t<sizeof(Real) == 4, std::uint32_t, std::uint64_t>;
  using Limits = std::numeric_limits<Real>;

  Comparison(std::string name, Loop<Real> *plain, Loop<Real> *tuned)
      : name_(std::move(name)), plain_(plain), tuned_(tuned) {}

  bool run(std::uint64_t count) {
    const bool sweeps = sizeof(Real) == 4 && !is("pow");
    const std::uint64_t stride = (std::uint64_t{1} << 32) / count;
    std::uint64_t differences = 0;
    for (std::uint64_t done = 0; done < count; done += batch) {
      for (long at = 0; at < batch; ++at)
        if (sweeps)
          x_[at] = std::bit_cast<Real>(static_cast<Bits>((done + at) * stride));
        else
          choose(x_[at], y_[at], (done / batch) % kinds);
      differences += compare();
    }
    std::printf("%-5s %11lu arguments, %lu differ; %.2fx\n", name_.c_str(), count, differences, speedup());
    return differences == 0;
  }

private:
  static constexpr unsigned kinds = 12;

  [[nodiscard]] bool is(const char *stem) const { return name_.starts_with(stem); }
  double between(double low, double high) {
    return low + ((high - low) * 0x1p-53 * static_cast<double>(random_() >> 11));
  }
  double whole(int most) { return std::round(between(-most, most)); }
  /// A few numbers away.
  Real near(double value) {
    return std::bit_cast<Real>(
        static_cast<Bits>(std::bit_cast<Bits>(static_cast<Real>(value)) + (random_() % 9) - 4));
  }
  double tiny() { return std::ldexp(between(-1, 1), -static_cast<int>(random_() % 64)); }

  /// The first kind is an everyday argument. The later ones are where a reduction cancels, a result is exact,
  /// or a range ends.
  void choose(Real &x, Real &y, unsigned kind) {
    const double widest = std::log(Limits::max()) * 1.06;
    const std::array<double, 12> edges{0,
                                       1,
                                       2,
                                       87,
                                       700,
                                       0x1p16,
                                       0x1p30,
                                       Limits::min(),
                                       Limits::max(),
                                       Limits::infinity(),
                                       Limits::quiet_NaN(),
                                       widest};
    const auto edge = [&] {
      return std::copysign(near(edges.at(random_() % edges.size())), static_cast<Real>(between(-1, 1)));
    };
    const bool isLogarithm = is("log") || is("pow");
    y = static_cast<Real>(between(-4, 4));
    if (kind < 4) {
      x = static_cast<Real>(isLogarithm ? between(0, kind < 2 ? 100 : 2)
                                        : between(-1, 1) * (kind < 2 ? 8 : 2));
    } else if (kind < 6) {
      x = static_cast<Real>(isLogarithm ? std::exp(between(-widest, widest))
                                        : between(-1, 1) * (is("exp") ? widest : 7e4));
    } else if (kind < 9) {
      x = static_cast<Real>(isLogarithm ? (kind == 6 ? std::numbers::sqrt2 : 1) + tiny()
                            : is("exp") ? (whole(kind == 6 ? 0 : 2000) * std::numbers::ln2 / 2) + tiny()
                                        : (whole(kind == 6 ? 4 : 42000) * std::numbers::pi / 2) + tiny());
      y = static_cast<Real>(kind == 8 ? between(-widest, widest) / std::log(x) : y);
    } else if (kind == 9) {
      x = static_cast<Real>(std::ldexp(whole(3000), static_cast<int>(whole(8))));
      y = static_cast<Real>(whole(24) / 4);
    } else {
      x = kind == 10 ? edge() : std::bit_cast<Real>(static_cast<Bits>(random_()));
      y = random_() % 2 == 0 ? edge() : y;
    }
  }

  std::uint64_t compare() {
    const auto call = [&](Loop<Real> *loop, std::array<Real, batch> &out) {
      errno = 0;
      std::feclearexcept(FE_ALL_EXCEPT);
      loop(out.data(), x_.data(), y_.data(), batch);
      return std::pair((math_errhandling & MATH_ERRNO) == 0 ? 0 : errno,
                       std::fetestexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW));
    };
    std::array<Real, batch> expected{};
    std::array<Real, batch> found{};
    std::uint64_t differences = call(plain_, expected) == call(tuned_, found) ? 0 : 1;
    if (differences > 0)
      std::printf("errno or a flag differs after %s(%a, %a)\n", name_.c_str(), x_[0], y_[0]);
    for (long at = 0; at < batch; ++at)
      if (std::bit_cast<Bits>(expected[at]) != std::bit_cast<Bits>(found[at]) && ++differences < 3)
        std::printf("%s(%a, %a) is %a, not %a\n", name_.c_str(), x_[at], y_[at], expected[at], found[at]);
    return differences;
  }

  /// On fresh everyday arguments, which a branch predictor cannot learn.
  double speedup() {
    constexpr int rounds = 4000;
    std::array<std::chrono::duration<double>, 2> times{};
    std::array<Real, batch> out{};
    for (int round = 0; round < rounds; ++round) {
      for (long at = 0; at < batch; ++at)
        choose(x_[at], y_[at], 0);
      const auto start = std::chrono::steady_clock::now();
      (round % 2 == 0 ? plain_ : tuned_)(out.data(), x_.data(), y_.data(), batch);
      times.at(round % 2) += std::chrono::steady_clock::now() - start;
    }
    return times[0] / times[1];
  }

  std::string name_;
  Loop<Real> *plain_;
  Loop<Real> *tuned_;
  std::mt19937_64 random_{1}; // NOLINT(bugprone-random-generator-seed)
  std::array<Real, batch> x_{};
  std::array<Real, batch> y_{};
};

} // namespace

int main(int argumentCount, char **arguments) {
  const auto passes = [&]<typename Real>(const char *name, Loop<Real> *plain, Loop<Real> *tuned) {
    return std::string(arguments[1]) == name &&
           Comparison<Real>(name, plain, tuned).run(std::stoull(arguments[2]));
  };
  return argumentCount == 3 &&
                 (passes("expf", plain_expf, tuned_expf) || passes("logf", plain_logf, tuned_logf) ||
                  passes("sinf", plain_sinf, tuned_sinf) || passes("cosf", plain_cosf, tuned_cosf) ||
                  passes("powf", plain_powf, tuned_powf) || passes("exp", plain_exp, tuned_exp) ||
                  passes("log", plain_log, tuned_log) || passes("sin", plain_sin, tuned_sin) ||
                  passes("cos", plain_cos, tuned_cos) || passes("pow", plain_pow, tuned_pow))
             ? 0
             : 1;
}
