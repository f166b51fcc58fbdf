/** The public tensor, its types and encodings, and the .npy format. */
package dev.layerscope.tensor;
