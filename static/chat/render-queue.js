// One render queue for all chats, so that together they leave most frames free.

/** @typedef {(deadline: number) => boolean} RenderJob Draws until the deadline; true if it has more. */

const BUDGET_MS = 8;
const STEP_MS = 1000 / 12; // that of the spinners
/** @type {Set<RenderJob>} */
const jobs = new Set();
let requested = false;
let jobCount = 0;

/** Runs the job once in a coming frame, however often it is asked for. @param {RenderJob} job */
export function scheduleRender(job) {
  jobs.add(job);
  if (!requested) requestAnimationFrame(runJobs);
  requested = true;
}

/**
 * When a streaming text is next drawn: the more there are, the later. All share one interval, so
 * the frames between have nothing to paint.
 * @param {number} now
 */
export function getNextRenderTime(now) {
  const interval = STEP_MS * Math.max(1, Math.round(jobCount / 3));
  return (Math.floor(now / interval) + 1) * interval;
}

// Spinners and edges are synchronized to that interval, whatever their start time.
addEventListener("animationstart", ({ target }) => {
  for (const animation of /** @type {Element} */ (target).getAnimations()) {
    const isInfinite = animation.effect?.getTiming().iterations === Infinity;
    if (isInfinite && animation.playState === "running") animation.startTime = 0;
  }
});

function runJobs() {
  jobCount = jobs.size;
  const deadline = performance.now() + BUDGET_MS;
  try {
    for (const job of [...jobs]) {
      jobs.delete(job);
      if (job(deadline)) jobs.add(job);
      if (performance.now() > deadline) break;
    }
  } finally {
    requested = jobs.size > 0;
    if (requested) requestAnimationFrame(runJobs);
  }
}
