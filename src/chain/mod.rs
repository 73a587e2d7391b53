//! Chain syntax, binding, and the whole chain's plan.
