package dev.layerscope.finding;

import dev.layerscope.api.Recipe;

/** A recipe that has one fix more than the one that was run, and what that fix is. */
public record Remedy(String description, Recipe recipe) {}
