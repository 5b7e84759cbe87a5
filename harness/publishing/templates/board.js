"use strict";
for (const board of document.querySelectorAll(".board")) {
  const body = board.querySelector(".methods");
  const rows = [...body.rows];
  const filters = board.querySelector(".filters");
  const headings = [...board.querySelectorAll("thead th")];

  function filter() {
    const words = filters.querySelector("[type=search]").value.toLowerCase().split(/\s+/);
    const choices = [...filters.querySelectorAll("select")].filter((each) => each.value);
    const rankedOnly = filters.querySelector("[type=checkbox]").checked;
    for (const row of rows) {
      const name = Object.values(row.dataset).join(" / ").toLowerCase();
      row.hidden =
        !words.every((word) => name.includes(word)) ||
        choices.some((each) => row.dataset[each.name] !== each.value) ||
        (rankedOnly && !row.cells[0].dataset.value);
    }
    const shown = rows.filter((row) => !row.hidden).length;
    filters.querySelector("output").value = `${shown} of ${rows.length} rows`;
  }

  function sort(heading) {
    const turned = { ascending: "descending", descending: "ascending" };
    const order = turned[heading.getAttribute("aria-sort")] ?? heading.dataset.first ?? "ascending";
    for (const each of headings) each.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", order);
    const sign = order === "ascending" ? 1 : -1;
    const names = new Intl.Collator("en", { numeric: true });
    const sorted = [...rows].sort((...pair) => {
      const [a, b] = pair.map((row) => row.cells[heading.cellIndex]);
      const [x, y] = [a.dataset.value, b.dataset.value];
      if (x === undefined) return sign * names.compare(a.textContent, b.textContent);
      // What was not measured goes last either way: it is neither low nor high.
      return x && y ? sign * (x - y) : !x - !y;
    });
    body.replaceChildren();
    body.append(...sorted);
  }

  for (const heading of headings) heading.addEventListener("click", () => sort(heading));
  filters.addEventListener("input", filter);
  addEventListener("pageshow", filter);
  filters.hidden = false;
}
