/** Draws the model's graph as SVG. */
package dev.layerscope.view.diagram;
