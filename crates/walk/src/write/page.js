const steps = [...document.querySelectorAll("nav li")];
const slider = document.querySelector("nav input");

function show(index) {
  document.querySelectorAll(".now").forEach((old) => old.classList.remove("now"));
  slider.value = index;
  for (const part of [steps[index], document.getElementById(steps[index].dataset.element)]) {
    part.classList.add("now");
    part.scrollIntoView({ block: "nearest", inline: "nearest" });
  }
}

slider.max = steps.length - 1;
slider.addEventListener("input", () => show(slider.valueAsNumber));
steps.forEach((step, index) => step.addEventListener("click", () => show(index)));
