// `maths FUNCTION X Y` calls one function.
// `maths all` makes every call of a table whose result is finite.
#include <cmath>
#include <cstdlib>

#include "twins.cuh"

// clang-format off
#define FUNCTIONS(ONE, TWO) \
  ONE(acos) ONE(acosh) ONE(asin) ONE(asinh) ONE(atan) ONE(atanh) ONE(cbrt) ONE(cos) ONE(cosh) \
  ONE(erf) ONE(erfc) ONE(exp) ONE(exp2) ONE(expm1) ONE(lgamma) ONE(log) ONE(log1p) ONE(log2) \
  ONE(sin) ONE(sinh) ONE(sqrt) ONE(tan) ONE(tanh) ONE(tgamma) \
  TWO(atan2) TWO(fmod) TWO(hypot) TWO(pow) TWO(remainder)
// clang-format on

struct Function {
  const char* name;
  void (*kernel)(double* out, double x, double y);
  double (*on_host)(double x, double y);
};

#define DEFINE(name, T, ...)                                               \
  __global__ void call_##name(double* out, double wide_x, double wide_y) { \
    [[maybe_unused]] const T x = wide_x, y = wide_y;                       \
    *out = name(__VA_ARGS__);                                              \
  }                                                                        \
  double host_##name(double wide_x, double wide_y) {                       \
    [[maybe_unused]] const T x = wide_x, y = wide_y;                       \
    return name(__VA_ARGS__);                                              \
  }
#define DEFINE_ONE(name) DEFINE(name, double, x) DEFINE(name##f, float, x)
#define DEFINE_TWO(name) DEFINE(name, double, x, y) DEFINE(name##f, float, x, y)
FUNCTIONS(DEFINE_ONE, DEFINE_TWO)

__global__ void call_sincosf(double* out, double x, double) {
  float sine, cosine;
  sincosf(x, &sine, &cosine);
  *out = sine + cosine;
}

__global__ void use_constants(double* out, double x, double) {
  *out = fmaxf(__int_as_float(0xff800000), x) + fminf(INFINITY, x) + fminf(nanf(""), x);
}

#define ENTRY(name) {#name, call_##name, host_##name}, {#name "f", call_##name##f, host_##name##f},
const Function kFunctions[] = {FUNCTIONS(ENTRY, ENTRY)};
const double kArguments[] = {0, 1, -1, 0.5, -2, 1e-42, 100, -1000, 3e38, INFINITY, -INFINITY};

int main(int argc, char** argv) {
  choose_case(argc, argv);
  double* out = reinterpret_cast<double*>(zeroed(2));
  for (const Function& function : kFunctions) {
    if (is_case(function.name)) function.kernel<<<1, 1>>>(out, atof(argv[2]), atof(argv[3]));
    if (!is_case("all")) continue;
    for (const double x : kArguments) {
      for (const double y : kArguments) {
        if (std::isfinite(function.on_host(x, y))) function.kernel<<<1, 1>>>(out, x, y);
      }
    }
  }
  if (is_case("sincosf")) call_sincosf<<<1, 1>>>(out, atof(argv[2]), 0);
  if (is_case("all")) use_constants<<<1, 1>>>(out, 1, 0);
  return finish();
}
