/** Reads users' samples, fits them to a model's inputs, and stores them. */
package dev.layerscope.samples;
