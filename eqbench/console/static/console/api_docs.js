// For screen readers: no link inside an operation's button, and the introduction inside a landmark.
const accessible = () => ({
  components: { DeepLink: ({ text }) => text },
  wrapComponents: {
    InfoContainer: (Info, { React }) => (props) => React.createElement("section", { "aria-label": "Introduction" }, React.createElement(Info, props)),
  },
});
const domNode = document.getElementById("viewer");
SwaggerUIBundle({ domNode, url: domNode.dataset.schema, plugins: [accessible], defaultModelExpandDepth: 2, defaultModelsExpandDepth: -1 });
