for (const button of document.querySelectorAll(".copy + button")) {
  const [block, label] = [button.previousElementSibling, button.textContent];
  button.addEventListener("click", async () => {
    getSelection().selectAllChildren(block); // Where a browser refuses the clipboard, Ctrl+C then does it.
    await navigator.clipboard.writeText(block.textContent);
    button.textContent = "Copied";
  });
  button.addEventListener("blur", () => (button.textContent = label));
}
