import type { Home } from "../../shared/socket.ts";
import { messageOf } from "../../shared/text.ts";
import { type Config, parseConfig, withSetting } from "../gate/config.ts";
import { editConfigText, readConfigText } from "../workspace/config-file.ts";

export function readConfig(home: Home): { config: Config } | { problem: string } {
  try {
    return parseConfig(readConfigText(home.config));
  } catch (error) {
    return { problem: `config.json cannot be read: ${messageOf(error)}` };
  }
}

export function saveSetting<Key extends keyof Config>(home: Home, key: Key, value: Config[Key]): void {
  editConfigText(home.config, (text) => withSetting(text, key, value));
}
