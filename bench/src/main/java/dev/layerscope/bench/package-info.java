/** The benchmarks. */
package dev.layerscope.bench;
