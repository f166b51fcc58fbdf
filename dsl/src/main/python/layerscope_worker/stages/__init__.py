"""The calls that Java makes: export, quantize, lower, and the evaluation of operators."""
