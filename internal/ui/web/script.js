// The pages work without this. It adds the keys, and keeps the timeline up to date.
"use strict";

const stops = () => [...document.querySelectorAll("[data-stop]")];

document.addEventListener("keydown", event => {
	if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input")) {
		return;
	}
	const step = { j: 1, k: -1 }[event.key];
	if (step) {
		const all = stops();
		const next = all.indexOf(document.activeElement.closest("[data-stop]")) + step;
		all[Math.max(next, 0)]?.focus();
		return;
	}
	const target = [...document.querySelectorAll("[data-key]")].find(element => element.dataset.key === event.key);
	if (target) {
		event.preventDefault();
		target.focus();
		target.click();
	}
});

async function text(address) {
	const reply = await fetch(address);
	if (!reply.ok) {
		throw new Error(reply.statusText);
	}
	return reply.text();
}

// refresh replaces the timeline if anything has happened, and keeps the focus where it was.
async function refresh() {
	const live = document.getElementById("live");
	if (document.hidden || await text("stamp") === live.dataset.stamp) {
		return;
	}
	const page = new DOMParser().parseFromString(await text(location.href), "text/html");
	const focused = live.contains(document.activeElement) && document.activeElement.href;
	live.replaceWith(page.getElementById("live"));
	stops().find(element => element.href === focused)?.focus({ preventScroll: true });
}

async function follow() {
	const failed = await refresh().then(() => false, () => true);
	document.body.classList.toggle("cut-off", failed);
	setTimeout(follow, 1000);
}

if (document.getElementById("live")?.dataset.stamp) {
	follow();
}
