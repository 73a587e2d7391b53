// The elementwise operators, by their names in ONNX.

#define UNARY(name, value) INLINE vfloat name(vfloat a) { return value; }
#define BINARY(name, value) INLINE vfloat name(vfloat a, vfloat b) { return value; }

BINARY(Add, a + b)
BINARY(Div, a / b)
BINARY(Elu, a < 0.0f ? b * expm1(a) : a)
BINARY(Max, vmax(a, b))
BINARY(Min, vmin(a, b))
BINARY(Mul, a * b)
BINARY(Pow, pow(a, b))
BINARY(PRelu, a < 0.0f ? a * b : a)
BINARY(Sub, a - b)
UNARY(Abs, fabs(a))
UNARY(Erf, erf(a))
UNARY(Exp, exp(a))
UNARY(HardSwish, a * vclamp(a * (1.0f / 6) + 0.5f, (vfloat)(0.0f), (vfloat)(1.0f)))
UNARY(Identity, a)
UNARY(Neg, -a)
UNARY(Relu, vmax(a, (vfloat)(0.0f)))
UNARY(Sigmoid, 1.0f / (1.0f + exp(-a)))
UNARY(Softplus, Relu(a) + log1p(exp(-fabs(a))))
UNARY(Sqrt, sqrt(a))
UNARY(Tanh, 2.0f * Sigmoid(2.0f * a) - 1.0f)
