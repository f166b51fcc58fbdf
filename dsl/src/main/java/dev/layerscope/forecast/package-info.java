/** Predicts the roundings of another recipe on a graph that is lowered already. */
package dev.layerscope.forecast;
