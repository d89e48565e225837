import type { VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { frameLoop, type QRCamera, QRCanvas, rearCamera } from "qr/dom.js";

interface Props {
  onRead(text: string): void;
  onFail(problem: string): void;
}

export function Scanner({ onRead, onFail }: Props): VNode {
  const video = useRef<HTMLVideoElement>(null);
  useEffect(() => {
    const player = video.current as HTMLVideoElement;
    const canvas = new QRCanvas();
    let stopLoop: (() => void) | undefined;
    let isClosed = false;
    const scan = (camera: QRCamera): QRCamera => {
      if (isClosed) return camera;
      stopLoop = frameLoop(async () => {
        const text = await camera.readFrame(canvas, true);
        if (typeof text === "string" && !isClosed) onRead(text);
      });
      return camera;
    };
    const opening = rearCamera(player).then(scan, () => {
      if (!isClosed) onFail("The camera did not open. Allow it for this site, or paste or type the code.");
    });
    return () => {
      isClosed = true;
      stopLoop?.();
      opening.then((camera) => camera?.stop());
    };
  }, []);
  return <video ref={video} class="camera" aria-label="The camera's view" autoplay muted playsInline />;
}
