/**
 * The outputs of a program as it ships beside those of the float model, on any number of samples.
 */
package dev.layerscope.evaluate;
