// Draws decision regions on a canvas: an orthographic view, painted from back to front.
(() => {
  const root = document.querySelector(".viewer");
  const { classes, scenes } = JSON.parse(root.querySelector("[type='application/json']").textContent);
  const canvas = root.querySelector("canvas");
  const pen = canvas.getContext("2d");
  const chooser = root.querySelector("select");
  const regionBoxes = [...root.querySelectorAll("[name=region]")];
  const pointsBox = root.querySelector("[name=points]");
  const KEY_TURNS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
  const FACE_OPACITY = [0.34, 0.24, 0.14]; // by the axis that a face looks along
  let scene;
  let yaw = -0.6;
  let pitch = 0.35;

  // Returns a function from a lattice position to [x, y, nearness] on the canvas.
  function projection(width, height) {
    const zoom = (0.5 * Math.min(width, height * 1.1)) / scene.steps;
    const [cosYaw, sinYaw] = [Math.cos(yaw), Math.sin(yaw)];
    const [cosPitch, sinPitch] = [Math.cos(pitch), Math.sin(pitch)];
    return (position) => {
      const [x, y, z] = position.map((step) => (step - scene.steps / 2) * zoom);
      const away = x * sinYaw + y * cosYaw;
      return [
        width / 2 + x * cosYaw - y * sinYaw,
        height / 2 - z * cosPitch - away * sinPitch,
        z * sinPitch - away * cosPitch,
      ];
    };
  }

  function trace(corners) {
    pen.beginPath();
    for (const [x, y] of corners) pen.lineTo(x, y);
  }

  // Returns the four edges of the cube that run along an axis, each as its two ends.
  function edgesAlong(axis) {
    const end = scene.steps;
    return [[0, 0], [0, end], [end, 0], [end, end]].map((others) =>
      [0, end].map((step) => [...others.slice(0, axis), step, ...others.slice(axis)]),
    );
  }

  function drawCube(project) {
    pen.strokeStyle = "#c9ced4";
    for (const edge of [0, 1, 2].flatMap(edgesAlong)) {
      trace(edge.map(project));
      pen.stroke();
    }
  }

  function drawShapes(project) {
    const shapes = [];
    classes.forEach(({ colour }, code) => {
      for (const face of regionBoxes[code].checked ? scene.faces[code] : []) {
        const corners = face.map(project);
        const opacity = FACE_OPACITY[face[0].findIndex((step, axis) => step === face[2][axis])];
        shapes.push({ colour, corners, opacity, nearness: (corners[0][2] + corners[2][2]) / 2 });
      }
      for (const point of pointsBox.checked ? scene.points[code] : []) {
        const centre = project(point);
        shapes.push({ colour, centre, opacity: 0.9, nearness: centre[2] });
      }
    });
    shapes.sort((a, b) => a.nearness - b.nearness);
    for (const { colour, corners, centre, opacity } of shapes) {
      trace(corners ?? []);
      if (centre) pen.arc(centre[0], centre[1], 2.2, 0, 2 * Math.PI);
      pen.fillStyle = colour;
      pen.globalAlpha = opacity;
      pen.fill();
    }
    pen.globalAlpha = 1;
  }

  // Labels each axis along its lowest edge (the upright one, its leftmost), clear of the cube.
  function drawLabels(project) {
    Object.assign(pen, { fillStyle: "#1d232a", textAlign: "center", textBaseline: "middle" });
    scene.axes.forEach(({ name, low, high }, axis) => {
      const reach = ([a, b]) => (axis === 2 ? -a[0] - b[0] : a[1] + b[1]);
      const edges = edgesAlong(axis).map((edge) => edge.map(project));
      const [start, end] = edges.sort((a, b) => reach(b) - reach(a))[0];
      const slope = Math.atan((end[1] - start[1]) / (end[0] - start[0])) || 0;
      const angle = axis === 2 ? -Math.PI / 2 : slope;
      const length = Math.hypot(end[0] - start[0], end[1] - start[1]);
      const outward = axis === 2 ? -1 : 1;
      const write = (text, along, offset, font) => {
        pen.save();
        pen.translate(...[0, 1].map((i) => start[i] + along * (end[i] - start[i])));
        pen.rotate(angle);
        pen.font = `${font} system-ui, sans-serif`;
        pen.fillText(text, 0, outward * offset, Math.max(length, 60));
        pen.restore();
      };
      // Enough decimals to tell the labels apart, however narrow the range is beside its values.
      const decimals = Math.min(100, Math.max(0, 1 - Math.floor(Math.log10(high - low))));
      for (const along of [0.12, 0.5, 0.88]) {
        write((low + along * (high - low)).toFixed(decimals), along, 11, "11px");
      }
      write(name, 0.5, 27, "600 12px");
    });
  }

  function draw() {
    const { clientWidth: width, clientHeight: height } = canvas;
    canvas.width = width * devicePixelRatio;
    canvas.height = height * devicePixelRatio;
    pen.scale(devicePixelRatio, devicePixelRatio);
    const project = projection(width, height);
    drawCube(project);
    drawShapes(project);
    drawLabels(project);
  }

  function showScene() {
    scene = scenes[chooser.selectedIndex];
    regionBoxes.forEach((box, code) => (box.checked = scene.shaded.includes(code)));
    draw();
  }

  function turn(across, down) {
    yaw += across;
    pitch = Math.max(-1.4, Math.min(1.4, pitch + down));
    draw();
  }

  let last;
  canvas.addEventListener("pointerdown", (event) => {
    canvas.setPointerCapture(event.pointerId);
    last = event;
  });
  canvas.addEventListener("pointermove", (event) => {
    if (!canvas.hasPointerCapture(event.pointerId)) return;
    turn((event.clientX - last.clientX) / 100, (event.clientY - last.clientY) / 100);
    last = event;
  });
  canvas.addEventListener("keydown", (event) => {
    if (!(event.key in KEY_TURNS)) return;
    event.preventDefault();
    turn(...KEY_TURNS[event.key].map((step) => step / 10));
  });
  chooser.addEventListener("change", showScene);
  for (const box of [...regionBoxes, pointsBox]) box.addEventListener("change", draw);
  addEventListener("resize", draw);
  showScene();
})();
