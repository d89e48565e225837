import { limits } from "../../shared/limits.ts";
import { toBase64 } from "../../shared/link/bytes.ts";

/** Models scale a larger picture down to about this anyway. */
const LONGEST_SIDE = 1568;
const QUALITIES = [0.85, 0.7, 0.5];

/** All of a message's photos and its longest text fit in one frame, as base64, with room for the rest of the order. */
const MOST_BYTES = ((limits.frameBytes - limits.answerTextBytes) / limits.messagePhotos) * 0.7;

function draw(image: ImageBitmap, scale: number): HTMLCanvasElement {
  const canvas = document.createElement("canvas");
  canvas.width = Math.max(1, Math.round(image.width * scale));
  canvas.height = Math.max(1, Math.round(image.height * scale));
  const context = canvas.getContext("2d") as CanvasRenderingContext2D;
  // JPEG has no transparency, and would make it black.
  context.fillStyle = "white";
  context.fillRect(0, 0, canvas.width, canvas.height);
  context.imageSmoothingQuality = "high";
  context.drawImage(image, 0, 0, canvas.width, canvas.height);
  return canvas;
}

/** A small, upright JPEG in base64url. It is drawn afresh from the pixels, so none of the file's metadata is in it. */
export async function shrinkPhoto(file: File): Promise<string> {
  const image = await createImageBitmap(file).catch(() => {
    throw new Error(`This browser cannot read ${file.name} as a picture. Try a JPEG or a PNG.`);
  });
  try {
    for (let scale = Math.min(1, LONGEST_SIDE / Math.max(image.width, image.height)); ; scale *= 0.75) {
      const canvas = draw(image, scale);
      for (const quality of QUALITIES) {
        const jpeg = await new Promise<Blob | null>((resolve) => canvas.toBlob(resolve, "image/jpeg", quality));
        if (!jpeg) throw new Error(`This browser could not make ${file.name} smaller.`);
        if (jpeg.size <= MOST_BYTES) return toBase64(new Uint8Array(await jpeg.arrayBuffer()));
      }
    }
  } finally {
    image.close();
  }
}

export function photoUrl(photo: string): string {
  return `data:image/jpeg;base64,${photo.replaceAll("-", "+").replaceAll("_", "/")}`;
}
