// Reads the settings and phrases that the server puts in the page.

export const config = JSON.parse(document.getElementById("config").textContent);

/** Returns a phrase in the rater's language, with its {placeholders} filled in. */
export const say = (name, values) => config.phrases[name].replace(/{(\w+)}/g, (_, blank) => values[blank]);
