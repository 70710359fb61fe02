// A click on a column's heading sorts its table. Empty cells go last.
for (const button of document.querySelectorAll("th button")) {
  button.addEventListener("click", () => {
    const heading = button.parentElement;
    const body = heading.closest("table").tBodies[0];
    const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const number = (cell) => Number(cell.dataset.number.replace("inf", "Infinity"));
    const order = (first, second) => {
      const [a, b] = [first.cells[heading.cellIndex], second.cells[heading.cellIndex]];
      if (!a.textContent || !b.textContent) return !a.textContent - !b.textContent;
      if (a.dataset.number && b.dataset.number) return sign * (number(a) - number(b));
      return sign * a.textContent.localeCompare(b.textContent, undefined, { numeric: true });
    };
    body.append(...[...body.rows].sort(order));
  });
}
