/** Searches for a recipe that meets a goal, or for one that lowers. */
package dev.layerscope.repair;
