// The canvases. The radar is at the top, so that the performer's left is the page's left.

const FAINT = "#93a1ba", LINE = "#ffffff22", GOOD = "#4fe3b5";
const STOPS = [[9, 13, 22], [38, 28, 104], [138, 38, 140], [236, 92, 72], [253, 190, 70], [255, 252, 214]];
const COLOURS = Array.from({ length: 256 }, (_, level) => {
  const place = (level / 256) * (STOPS.length - 1), below = Math.floor(place);
  return STOPS[below].map((x, n) => x + (STOPS[below + 1][n] - x) * (place - below));
});
const FAN_PIXELS = 220;

function prepare(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas, pen = canvas.getContext("2d");
  [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
  pen.scale(devicePixelRatio, devicePixelRatio);
  Object.assign(pen, { font: "12px system-ui", textAlign: "center", lineCap: "round", lineJoin: "round" });
  return { pen, width, height };
}

// An image whose pixels each look up a map's place, as shares of its rows and columns.
function paint(map, width, height, placeOf) {
  const image = new ImageData(width, height), { rows, columns, cells } = map;
  for (let y = 0; y < height; y++) {
    for (let x = 0; x < width; x++) {
      const [down, across] = placeOf((x + 0.5) / width, (y + 0.5) / height);
      if (down >= 1 || across < 0 || across >= 1) continue;
      const row = down * (rows - 1), column = across * (columns - 1);
      const at = (row | 0) * columns + (column | 0), lower = row % 1, right = column % 1;
      const mix = (n) => cells[n] * (1 - right) + cells[n + 1] * right;
      const colour = COLOURS[(mix(at) * (1 - lower) + mix(at + columns) * lower) | 0];
      const to = 4 * (y * width + x);
      for (let n = 0; n < 3; n++) image.data[to + n] = colour[n];
      image.data[to + 3] = 255;
    }
  }
  const canvas = new OffscreenCanvas(width, height);
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

function label(pen, text, x, y) {
  pen.fillStyle = FAINT;
  pen.fillText(text, x, y);
}

export function drawScene(canvas, map, setting, trail, now_s) {
  const { pen, width, height } = prepare(canvas), top = 24;
  const widest = (setting.azimuth_deg * Math.PI) / 180, half = Math.sin(widest);
  const radius = Math.max(Math.min(height - top - 4, width / 2 / half), 1), scale = radius / setting.reach_m;
  const onPage = (x_m, y_m) => [-x_m * scale, y_m * scale];
  pen.translate(width / 2, top);
  const fan = paint(map, FAN_PIXELS, FAN_PIXELS >> 1, (x, y) => {
    const left = (0.5 - x) * 2 * half;
    return [Math.sqrt(left * left + y * y), 0.5 + Math.atan2(left, y) / widest / 2];
  });
  pen.save();
  pen.moveTo(0, 0);
  pen.arc(0, 0, radius * 0.99, Math.PI / 2 - widest * 0.99, Math.PI / 2 + widest * 0.99);
  pen.clip();
  pen.drawImage(fan, -radius * half, 0, 2 * radius * half, radius);
  pen.restore();
  pen.strokeStyle = LINE;
  for (let range_m = 0.5; range_m < setting.reach_m; range_m += 0.5) {
    pen.beginPath();
    pen.arc(0, 0, range_m * scale, Math.PI / 2 - widest, Math.PI / 2 + widest);
    pen.stroke();
    label(pen, `${range_m} m`, range_m * scale * half + 6, range_m * scale * Math.cos(widest) - 10);
  }
  for (const { name, x_m, y_m } of setting.radars) {
    const [x, y] = onPage(x_m, y_m);
    label(pen, name, x, y - 11);
    pen.fillRect(x - 12, y - 5, 24, 5);
  }
  pen.strokeStyle = pen.fillStyle = pen.shadowColor = GOOD;
  for (const { place, from, time_s } of trail) {
    const freshness = Math.max(1 - (now_s - time_s) / 2, 0.01);
    Object.assign(pen, { globalAlpha: freshness, lineWidth: 1 + 5 * freshness });
    pen.beginPath();
    pen.moveTo(...onPage(...from));
    pen.lineTo(...onPage(...place));
    pen.stroke();
  }
}

export function drawSpeeds(canvas, map, setting) {
  const { pen, width, height } = prepare(canvas), left = 40, tall = height - 18, wide = width - left;
  pen.drawImage(paint(map, 128, 64, (x, y) => [y, x]), left, 0, wide, tall);
  for (let range_m = 0.5; range_m < setting.reach_m; range_m += 0.5) {
    label(pen, `${range_m} m`, left / 2, (range_m / setting.reach_m) * tall + 4);
  }
  const fastest = `${setting.speed_mps.toFixed(1)} m/s`;
  label(pen, `${fastest} nearer`, left + 46, height - 3);
  label(pen, "0", left + wide / 2, height - 3);
  label(pen, `${fastest} away`, width - 42, height - 3);
}

// Each path from its dot to its arrow, with a hand that runs along it.
export function drawGuide(canvas, paths, progress) {
  const { pen, width, height } = prepare(canvas), places = paths.flat();
  const [[left, right], [low, high]] = [0, 1].map((axis) =>
    [Math.min, Math.max].map((end) => end(...places.map((place) => place[axis]))));
  const scale = (height - 40) / Math.max(right - left, high - low);
  const dot = ([x, y], radius) => { pen.beginPath(); pen.arc(x, y, radius, 0, 7); pen.fill(); };
  for (const path_m of paths) {
    const path = path_m.map(([x, y]) =>
      [width / 2 + (x - (left + right) / 2) * scale, height / 2 - (y - (low + high) / 2) * scale]);
    const [[fromX, fromY], [x, y]] = path.slice(-2), heading = Math.atan2(y - fromY, x - fromX);
    Object.assign(pen, { strokeStyle: GOOD, fillStyle: GOOD, lineWidth: 5 });
    pen.beginPath();
    path.forEach((place) => pen.lineTo(...place));
    for (const turn of [2.6, -2.6]) {
      pen.moveTo(x, y);
      pen.lineTo(x + 16 * Math.cos(heading + turn), y + 16 * Math.sin(heading + turn));
    }
    pen.stroke();
    dot(path[0], 7);
    const at = progress * (path.length - 1), [one, next] = path.slice(at | 0);
    pen.fillStyle = "#fff";
    dot(one.map((value, axis) => value + (next[axis] - value) * (at % 1)), 9);
  }
}
