// A JupyterLab extension that has a %%model cell edited as Python: its indentation, colours and comments.
// JupyterLab loads it as a container of webpack's module federation. That interface is two functions, so
// this file is written by hand and needs no build.
(() => {
  const MAGIC = /^\s*%%model(\s|$)/;
  const PYTHON = "text/x-ipython";
  // Plotly shows a figure's saved picture at its full width, and cuts off what does not fit.
  const STYLE = ".jp-RenderedPlotly img { max-width: 100%; height: auto; }";
  const watched = new WeakSet();
  let sharedModules;

  function watchCell(cell, notebook) {
    if (cell.type !== "code" || watched.has(cell)) return;
    watched.add(cell);
    const update = () => {
      if (MAGIC.test(cell.sharedModel.getSource())) cell.mimeType = PYTHON;
      else if (cell.mimeType === PYTHON) cell.mimeType = notebook.codeMimetype;
    };
    cell.contentChanged.connect(update);
    // JupyterLab gives every cell the kernel's language, each time that a kernel starts.
    cell.mimeTypeChanged.connect(update);
    update();
  }

  function watchNotebook({ content: notebook }) {
    const watchCells = () => {
      for (const cell of notebook.model?.cells ?? []) watchCell(cell, notebook);
    };
    notebook.modelContentChanged.connect(watchCells);
    watchCells();
  }

  async function load(name) {
    const [library] = Object.values(sharedModules[name]);
    return (await library.get())();
  }

  async function extension() {
    const { INotebookTracker } = await load("@jupyterlab/notebook");
    const { IEditorLanguageRegistry } = await load("@jupyterlab/codemirror");
    return {
      id: "layerscope:model-cells",
      autoStart: true,
      requires: [INotebookTracker, IEditorLanguageRegistry],
      async activate(_, notebooks, languages) {
        document.head.append(Object.assign(document.createElement("style"), { textContent: STYLE }));
        await languages.getLanguage(PYTHON); // Loaded later, it could miss the first lines that are typed.
        notebooks.forEach(watchNotebook);
        notebooks.widgetAdded.connect((_, panel) => watchNotebook(panel));
      },
    };
  }

  globalThis._JUPYTERLAB ??= {};
  globalThis._JUPYTERLAB.layerscope = {
    init(scope) {
      sharedModules = scope;
    },
    async get() {
      const plugin = await extension();
      return () => ({ __esModule: true, default: plugin });
    },
  };
})();
