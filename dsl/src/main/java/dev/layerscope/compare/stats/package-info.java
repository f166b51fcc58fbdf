/** Sums over the values of tensors, which can be merged across samples. */
package dev.layerscope.compare.stats;
