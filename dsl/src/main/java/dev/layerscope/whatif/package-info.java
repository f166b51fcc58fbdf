/** Runs the float graph with chosen tensors rounded or changed. */
package dev.layerscope.whatif;
