/** The lowered graph as plain data: nodes, constants, encodings and samples. */
package dev.layerscope.graph;
