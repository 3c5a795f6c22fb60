const POSITIVE_RGB = [17, 138, 146];
const NEGATIVE_RGB = [226, 120, 44];
const MIN_SQUARE_SIDE = 8;

/** Returns a square's side if `dimension` allows one, so that images keep their shape. */
function getColumnCount(dimension: number): number {
  const side = Math.sqrt(dimension);
  if (Number.isInteger(side) && side >= MIN_SQUARE_SIDE) return side;
  return Math.ceil(dimension / Math.max(1, Math.floor(side / 2)));
}

function drawVector(canvas: HTMLCanvasElement, vector: number[]): void {
  const maxMagnitude = vector.reduce((max, value) => Math.max(max, Math.abs(value)), 0);
  const image = new ImageData(canvas.width, canvas.height);
  vector.forEach((value, index) => {
    image.data.set(value < 0 ? NEGATIVE_RGB : POSITIVE_RGB, 4 * index);
    image.data[4 * index + 3] = (255 * Math.abs(value)) / maxMagnitude;
  });
  canvas.getContext("2d")?.putImageData(image, 0, 0);
}

/** Draws one pixel for each element: its hue is the sign, and its opacity the magnitude. */
export function HeatMap({ vector }: { vector: number[] }) {
  const width = getColumnCount(vector.length);
  const height = Math.ceil(vector.length / width);
  return (
    <canvas
      ref={(canvas) => {
        if (canvas) drawVector(canvas, vector);
      }}
      className={width === height ? "heat-map square" : "heat-map"}
      width={width}
      height={height}
      role="img"
      aria-label={`Heat map of ${vector.length} dimensions`}
    />
  );
}
