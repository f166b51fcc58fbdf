/** Evaluates a graph node by node: on the host, or replayed from a dump. */
package dev.layerscope.compare.walk;
