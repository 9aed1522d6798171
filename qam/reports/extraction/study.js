// A text may be cited by several claims. The way back is to the one that led to it.
function pointBack() {
  const sentence = document.getElementById(location.hash.slice(1));
  const card = document.getElementById(location.hash.replace("#sentence-", "claim-"));
  if (sentence && card) sentence.closest(".source").querySelector(".back a").hash = card.id;
}
addEventListener("hashchange", pointBack);
pointBack();
