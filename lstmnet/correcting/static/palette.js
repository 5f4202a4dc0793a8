// The characters that a keyboard is unlikely to have.

const byId = (id) => document.getElementById(id);

export class Palette {
  #element = byId("palette");
  #characters = "";

  /** `onPick` gets a character, or an empty text if the user leaves without one. */
  constructor(onPick) {
    this.onPick = onPick;
    this.#element.addEventListener("keydown", (event) => this.#move(event));
    byId("more").addEventListener("click", () => {
      const isOpen = this.#element.classList.toggle("open");
      byId("more").setAttribute("aria-expanded", isOpen);
      byId("more").textContent = isOpen ? "Fewer" : "All";
    });
  }

  show(characters) {
    byId("characters").hidden = !characters.length;
    // Buttons must not move while the user is aiming at one.
    if (characters.join("") === this.#characters || this.#element.matches(":hover, :focus-within")) return;
    this.#characters = characters.join("");
    this.#element.replaceChildren(...characters.map((character) => this.#button(character)));
  }

  focus() {
    this.#element.firstElementChild?.focus();
  }

  #button(character) {
    const button = document.createElement("button");
    button.textContent = /\p{M}/u.test(character) ? `◌${character}` : character;
    button.title = `U+${character.codePointAt(0).toString(16).toUpperCase().padStart(4, "0")}`;
    button.tabIndex = -1;
    button.addEventListener("click", () => this.onPick(character));
    return button;
  }

  #move(event) {
    const buttons = [...this.#element.children];
    const columns = buttons.filter((each) => each.offsetTop === buttons[0].offsetTop).length;
    const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns }[event.key];
    if (step) buttons[buttons.indexOf(event.target) + step]?.focus();
    else if (event.key === "Escape" || event.key === "F2") this.onPick("");
    else return;
    event.preventDefault();
    event.stopPropagation();
  }
}
