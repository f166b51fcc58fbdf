/** Several recipes and targets on one model and one set of samples. */
package dev.layerscope.sweep;
