/** The parts of which plots are made. */
package dev.layerscope.view.chart;
