/** Measures each layer of one sample, and merges the samples into the rows of a report. */
package dev.layerscope.compare;
