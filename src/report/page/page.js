// A long report gets a filter. Everything else works without a script.
const entries = [...document.querySelectorAll(".entry")];
if (entries.length > 5) {
  const add = (parent, tag, fields) => parent.appendChild(Object.assign(document.createElement(tag), fields));
  const bar = add(document.querySelector("header"), "nav");
  const words = add(bar, "input", { type: "search", placeholder: "Filter by file, kernel or any text", ariaLabel: "Filter" });
  const kind = add(bar, "select", { ariaLabel: "Kind" });
  const shown = add(bar, "output");
  const texts = entries.map((entry) => entry.textContent.toLowerCase());
  const counts = new Map();
  for (const entry of entries) counts.set(entry.dataset.kind, (counts.get(entry.dataset.kind) ?? 0) + 1);
  kind.add(new Option("every kind", ""));
  for (const [name, count] of counts) kind.add(new Option(`${name} (${count})`, name));
  bar.oninput = () => {
    entries.forEach((entry, i) => {
      entry.hidden = !texts[i].includes(words.value.toLowerCase()) || !["", entry.dataset.kind].includes(kind.value);
    });
    shown.value = `${entries.filter((entry) => !entry.hidden).length} of ${entries.length}`;
  };
}
