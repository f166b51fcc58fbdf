/** The public values that the DSL takes and returns: recipes, targets and results. */
package dev.layerscope.api;
