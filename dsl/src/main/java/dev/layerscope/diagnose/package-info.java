/** Weighs the suspects of each cause, ranks the findings, and measures the budget. */
package dev.layerscope.diagnose;
