// Finding series by their ids and categories, whatever the case and the accents.
const UNACCENTED = { ø: "o", ł: "l", đ: "d", ı: "i", ß: "ss", æ: "ae", œ: "oe" }; // Unicode does not take these apart.
const wordsOf = (text) => text.toLowerCase().normalize("NFKD").replace(/\p{M}/gu, "").replace(/[øłđıßæœ]/g, (letter) => UNACCENTED[letter]).split(/[\s,]+/).filter(Boolean);
const MATCH = { none: 0, parts: 1, words: 2, phrase: 3, title: 4 };

function match(series, words) {
  const title = wordsOf(series.title), own = [...title, ...wordsOf(series.categories)], text = ` ${own.join(" ")} `;
  if (!words.length || title.join(" ") === words.join(" ")) return MATCH.title;
  if (text.includes(` ${words.join(" ")} `)) return MATCH.phrase;
  if (words.every((word) => own.includes(word))) return MATCH.words;
  return words.every((word) => text.includes(word)) ? MATCH.parts : MATCH.none;
}

// The best matches come first, and equal ones keep their order.
function search(all, text) {
  const words = wordsOf(text), matches = all.map((series) => ({ series, quality: match(series, words) }));
  const found = matches.filter((each) => each.quality).sort((a, b) => b.quality - a.quality);
  return { found: found.map((each) => each.series), isExact: found[0]?.quality >= MATCH.phrase };
}
