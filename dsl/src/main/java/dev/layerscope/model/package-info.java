/** The user's model with its samples, exported when it is first needed. */
package dev.layerscope.model;
